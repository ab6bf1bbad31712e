#include "testing/mpi_main.h"

#include <gtest/gtest.h>

#include "cluster/launch.h"

namespace harrow::testing {

Cluster& world() {
  static const std::unique_ptr<Cluster> cluster = join_cluster(60);
  return *cluster;
}

}  // namespace harrow::testing

int main(int argc, char** argv) {
  GTEST_FLAG_SET(brief, !harrow::testing::world().is_root());
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  harrow::testing::world().leave();
  return status;
}
