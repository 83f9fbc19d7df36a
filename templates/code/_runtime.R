# The columns where the trees can find them, and which rows have no missing value.
read <- function(data) {
  found <- match(column_names, names(data))
  is_unclear <- is.na(found) | column_names %in% names(data)[duplicated.default(names(data))]
  if (any(is_unclear)) {
    stop("The data needs one column named \"", column_names[is_unclear][1], "\". ",
         "read.csv keeps names as they are with check.names = FALSE.", call. = FALSE)
  }
  columns <- .subset(data, found)
  names(columns) <- names(column_names)
  complete <- rep(TRUE, .row_names_info(data, 2L))
  for (k in seq_along(columns)) {
    x <- columns[[k]]
    if (kinds[[k]] != "number" || !is.double(x) || !is.null(attributes(x)) || !is.null(spans[[k]])) {
      columns[[k]] <- x <- converted(x, column_names[[k]], kinds[[k]], spans[[k]], length(complete))
    }
    if (anyNA(x)) complete <- complete & !is.na(x)
  }
  list(columns = list2env(columns, parent = environment(read)), complete = complete)
}

# One column as text or doubles. `span` is a range of numbers that count as missing.
converted <- function(given, name, kind, span, n_rows) {
  x <- if (is.factor(given)) as.character(given) else given
  if (is.factor(given) && kind == "code") x <- suppressWarnings(as.numeric(x))
  if (kind == "boolean" && (!is.numeric(x) || all(x == 0 | x == 1, na.rm = TRUE))) x <- as.logical(x)
  fits <- switch(kind, text = is.character(x), boolean = is.logical(x), is.numeric(x) || is.logical(x))
  if (!fits && !all(is.na(x)) || any(is.na(x) & !is.na(given)) || length(x) != n_rows) {
    wanted <- switch(kind, text = "text", boolean = "TRUE or FALSE", "numbers")
    stop("The column \"", name, "\" must hold ", wanted, ". Convert it, or give read.csv its colClasses.",
         call. = FALSE)
  }
  x <- if (kind == "text") as.character(x) else as.double(x)
  if (length(span)) x[x >= span[1] & x <= span[2]] <- NA
  replace(x, is.na(x), NA)
}

# Sends all rows down a tree together, and gives a matrix of the values of their leaves.
walk <- function(tree, inputs, width) {
  columns <- inputs$columns
  complete <- inputs$complete
  values <- matrix(NA_real_, length(complete), width)
  descend <- function(node, i) {
    while (length(i) && is.language(node)) {
      columns$i <- i
      # R's own `if` is quickest, but takes only one row and no NA.
      if (length(i) == 1 && complete[i] || !inherits(node, c("if", "{"))) {
        node <- eval(node, columns)
      } else if (length(node) == 2) {
        node <- node[[2]]
      } else {
        passed <- eval(node[[2]], columns)
        passed <- passed & !is.na(passed)
        # Only the smaller side recurses, so the stack stays shallow.
        few_passed <- 2 * sum(passed) < length(i)
        descend(node[[if (few_passed) 3 else 4]], i[passed == few_passed])
        node <- node[[if (few_passed) 4 else 3]]
        i <- i[passed != few_passed]
      }
    }
    if (length(i)) values[i, ] <<- rep(node, each = length(i))
  }
  descend(tree, seq_along(complete))
  values
}
