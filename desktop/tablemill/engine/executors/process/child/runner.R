# Runs an R script, whose codes share the global environment. protocol.py says how it talks to Tablemill.
local({
  arguments <- commandArgs(trailingOnly = TRUE)
  control <- arguments[1]
  starts <- scan(file.path(control, "starts"), quiet = TRUE)
  for (locale in c("C.UTF-8", "en_US.UTF-8")) { # macOS gives an app no locale, and may lack the first
    if (!l10n_info()$`UTF-8`) suppressWarnings(Sys.setlocale("LC_CTYPE", locale))
  }
  .libPaths(c(gsub("([[*?])", "[\\1]", Sys.getenv("TABLEMILL_PACKAGES")), .libPaths())) # it takes patterns
  options(warn = 2, scipen = 15) # as in Keboola, a warning is an error; and 100000 is not written as 1e+05

  fail <- function(place, message) {
    writeLines(enc2utf8(c(paste(place, collapse = " "), message)), file.path(control, "failure"), useBytes = TRUE)
    quit(save = "no", status = 1)
  }
  source <- readLines(file.path(control, "script"), encoding = "UTF-8", warn = FALSE)
  statements <- tryCatch(parse(text = source, keep.source = TRUE, encoding = "UTF-8"), error = function(error) {
    text <- conditionMessage(error)
    found <- regmatches(text, regexec("^<text>:([0-9]+):([0-9]+): ([^\n]*)", text))[[1]]
    if (length(found)) fail(found[2:3], found[4]) else fail(c(0, 1), text)
  })

  place <- c(0, 1)
  report <- function(error) {
    for (call in sys.calls()) { # the innermost that stands in the script
      reference <- attr(call, "srcref")
      if (identical(attr(reference, "srcfile"), attr(statements, "srcfile"))) place <- reference[c(1, 5)]
    }
    fail(place, conditionMessage(error))
  }
  withCallingHandlers(error = report, {
    # R warns about a sound package that was built under a later patch of it.
    for (package in arguments[-1]) {
      suppressWarnings(suppressPackageStartupMessages(library(package, character.only = TRUE)))
    }
    while (!file.exists(file.path(control, "ready"))) Sys.sleep(0.005)
    current <- -1
    for (at in seq_along(statements)) {
      place <- attr(statements, "srcref")[[at]][c(1, 5)]
      number <- findInterval(place[1], starts) - 1
      if (number != current) cat("\x1etablemill-code ", number, "\n", sep = "", file = stderr())
      current <- number
      result <- withVisible(eval(statements[[at]], globalenv()))
      if (result$visible) print(result$value)
      flush(stdout())
    }
  })
})
