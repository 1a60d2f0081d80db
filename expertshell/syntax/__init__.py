"""Text to statements, and statements back to text."""
