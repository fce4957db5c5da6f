"""Pages and search results. Nothing here is contacted before `permit` has agreed."""
