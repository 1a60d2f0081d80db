"""What an editor asks about half-written rule files. Places are offsets into a loaded source."""
