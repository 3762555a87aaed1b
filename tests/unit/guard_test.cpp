#include "base/confinement.h"
#include "base/secrets.h"
#include "support.h"

namespace erne::testing {
namespace {

TEST(Secrets, ThoseThatOverlapAreMaskedWhole) {
  Secrets secrets;
  for (const char* value : {"plum", "plum-and-pear", "pear-tree"}) secrets.add(value);
  EXPECT_EQ(secrets.masked("a plum-and-pear-tree."), "a ******************.");
}

TEST(Confinement, ADirectoryWithTheServersOwnMayBeUsedButNotEmptied) {
  const Confinement confinement{.closed = {"/srv/erne/data"}};
  EXPECT_TRUE(confinement.admit("/srv/erne"));
  EXPECT_FALSE(confinement.admit_all_below("/srv/erne"));
  EXPECT_FALSE(confinement.admit_all_below("/srv/erne/data/jobs"));
  EXPECT_TRUE(confinement.admit_all_below("/srv/erne/dat"));
}

}  // namespace
}  // namespace erne::testing
