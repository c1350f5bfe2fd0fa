import os

# One node needs no network, and MPI then starts in 0.02 s instead of 1 s.
os.environ.update(OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,sm")
