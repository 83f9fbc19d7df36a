# One column as the trees read it. `span` is a range of numbers that count as missing.
column <- function(data, name, kind, span = NULL) {
  found <- which(names(data) == name)
  if (length(found) != 1) {
    stop("The data needs one column named \"", name, "\". ",
         "read.csv keeps names as they are with check.names = FALSE.", call. = FALSE)
  }
  given <- .subset2(data, found)
  if (kind == "number" && is.double(given) && is.null(attributes(given)) && is.null(span)) return(given)
  x <- if (is.factor(given)) as.character(given) else given
  if (is.factor(given) && kind == "code") x <- suppressWarnings(as.numeric(x))
  if (kind == "boolean" && (!is.numeric(x) || all(x == 0 | x == 1, na.rm = TRUE))) x <- as.logical(x)
  fits <- switch(kind, text = is.character(x), boolean = is.logical(x), is.numeric(x) || is.logical(x))
  if (!fits && !all(is.na(x)) || any(is.na(x) & !is.na(given)) || length(x) != nrow(data)) {
    wanted <- switch(kind, text = "text", boolean = "TRUE or FALSE", "numbers")
    stop("The column \"", name, "\" must hold ", wanted, ". Convert it, or give read.csv its colClasses.",
         call. = FALSE)
  }
  x <- if (kind == "text") as.character(x) else as.double(x)
  if (length(span)) x[x >= span[1] & x <= span[2]] <- NA
  replace(x, is.na(x), NA)
}

# The columns where the trees can find them, and which rows have no missing value.
gathered <- function(columns, n_rows) {
  complete <- rep(TRUE, n_rows)
  for (x in columns) complete <- complete & !is.na(x)
  list(columns = list2env(columns, parent = environment(gathered)), complete = complete)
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
