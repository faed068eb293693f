def page_count(items, per_page):
    """How many pages it takes to show all the items."""
    return items // per_page + 1
