"""Links published paper work to the print runs that were handed out, and each student to a paper."""
