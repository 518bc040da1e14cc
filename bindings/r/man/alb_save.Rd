\name{alb_save}
\alias{alb_save}
\alias{alb_load}
\alias{alb_report}
\title{A fit's files}
\description{
\code{alb_save} writes the folder that the command \code{alb fit} would. \code{alb_load} reads such a folder, whether R,
Python or the command line wrote it. \code{alb_report} writes the report alone.
}
\usage{
alb_save(fit, folder)

alb_load(folder)

alb_report(fit, file = tempfile("report", fileext = ".html"), open = interactive())
}
\arguments{
\item{fit}{A fit.}
\item{folder}{The folder. An earlier fit's files in it are replaced, and no others.}
\item{file}{Where to write the page.}
\item{open}{Whether to show it, in the viewer or a browser.}
}
\value{\code{alb_load} returns a fit, and the others their path, invisibly.}
\examples{
folder <- tempfile()
alb_save(alb(alb_example(), "cognition"), folder)
fit <- alb_load(folder)
head(coef(fit))
alb_report(fit)
}
