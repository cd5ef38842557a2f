"""The verbs, each thin over one shared pipeline."""
