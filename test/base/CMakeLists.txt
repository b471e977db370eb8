contrail_test(base_test unit base_test.cpp LINK contrail_base)
