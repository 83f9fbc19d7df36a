"""One module for each language, named after its template.

Each has ``run(cases, folder)``, which exports the cases' models, really runs them on their rows,
and gives each case a list of ``(prediction, probabilities)``, with None for whichever is absent.
"""
