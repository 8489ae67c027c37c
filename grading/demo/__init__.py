"""The sample course that `serve --demo` adds."""
