class Shortlist:
    pass
