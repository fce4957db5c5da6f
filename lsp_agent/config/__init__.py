"""Settings, keys and trust. Nothing else reads them, and an untrusted project cannot widen them."""
