"""A course's students and staff: joining by code, confirmation, editing, dropping and erasure."""
