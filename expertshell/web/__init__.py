"""A consultation in a browser. It needs the extra `web`."""
