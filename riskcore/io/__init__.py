"""Users' files to checked tables: `files` opens them, `roles` names the columns, and `file_types` lists the readers."""
