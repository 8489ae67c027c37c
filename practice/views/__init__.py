"""The library and problem pages. The tutor, the lab and authoring have their own views."""
