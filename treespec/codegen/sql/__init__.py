"""SQL: what each engine differs in, how a dialect spells values, and the plan of the query."""
