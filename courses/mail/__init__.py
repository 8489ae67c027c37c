"""Outgoing e-mail: the outbox, its delivery and its status pages. `accounts.emails` has the texts."""
