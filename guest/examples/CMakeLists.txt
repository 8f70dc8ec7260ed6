# The example guests. This folder also builds as a project of its own, against an installed Ringside.
if(NOT COMMAND ringside_add_guest)
  cmake_minimum_required(VERSION 3.22)
  project(RingsideExampleGuests C)
  find_package(Ringside REQUIRED)
endif()

ringside_add_guest(sysenter_test sysenter_test.c)
ringside_add_guest(dies_as_amd dies_as_amd.c)
ringside_add_guest(dies_as_intel dies_as_intel.c)
