"""Pictures of layouts, scores, sections and volumes."""
