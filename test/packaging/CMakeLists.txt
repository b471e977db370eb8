contrail_test(packaging_test system packaging_test.cpp SLOW
    NEEDS asprof_manual jfrconv_manual contrail_jar contrail_reader attach_classes)
