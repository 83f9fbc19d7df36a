"""One module for each source of models. None imports its library to recognise a model.

A module defines ``recognises(source) -> bool`` and ``read(source, context) -> Imported``, where
``source`` is the user's object, or a ``File``. It lists, as ``OPTIONS``, those of
``missing``, ``rounds``, ``category_codes`` and ``task`` that it takes.
"""
