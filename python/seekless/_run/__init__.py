"""`seekless run`, which feeds an unchanged script from packs. docs/architecture.md shows how its parts fit."""
