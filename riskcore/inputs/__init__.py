"""Users' files to checked tables: `files` opens them, `roles` names the columns, `tables` reads the values."""
