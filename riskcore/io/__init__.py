"""Users' files to checked tables: `files` opens them, `roles` names the columns, `source` lists the readers."""
