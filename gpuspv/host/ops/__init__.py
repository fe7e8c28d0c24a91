"""One rule for each op that host code can hold once it is expanded."""
