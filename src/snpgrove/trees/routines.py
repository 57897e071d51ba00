from numba.extending import register_jitable

routine = register_jitable(_nrt=False, error_model="numpy")
