"""The language server: `authoring/` over the Language Server Protocol."""
