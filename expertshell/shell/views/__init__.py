"""Lines to show, made from typed results. A view prints nothing itself."""
