"""Why items are listed: reasons, paths through the graph, and a user's interests."""
