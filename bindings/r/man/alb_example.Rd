\name{alb_example}
\alias{alb_example}
\title{A simulated memory study}
\description{Spinal fluid, MRI and PET measurements of simulated individuals, none of whom had all three.}
\usage{alb_example(outcome = "cognition")}
\arguments{
\item{outcome}{\code{"cognition"} gives each frame that score. \code{"diagnosis"} adds a frame with \code{dementia}
instead, and \code{"onset"} one with the \code{years} until each was \code{diagnosed} or censored.}
}
\value{A named list of data frames.}
\examples{
sapply(alb_example(), dim)
}
