"""Array in, array out: what happens to a scan before a network sees it."""
