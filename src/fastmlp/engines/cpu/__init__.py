"""The compiled engine. `docs/architecture.md` explains how its parts fit together."""
