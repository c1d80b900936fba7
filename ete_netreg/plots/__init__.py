"""Pictures of networks, fits and studies."""
