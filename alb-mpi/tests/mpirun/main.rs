//! `alb-mpi` under a real `mpirun`, of Open MPI or MPICH.

mod faults;
mod results;
mod support;
