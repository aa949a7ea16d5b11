// The tests that every store must pass. A test program instantiates them with a
// function that names a new, empty location.

#ifndef GFXDEPOT_STORE_CONTRACT_H_
#define GFXDEPOT_STORE_CONTRACT_H_

#include <memory>
#include <string>

#include "store/store.h"
#include "testing/matchers.h"

namespace gfxdepot::store {

class StoreContract : public ::testing::TestWithParam<std::string (*)()> {
 protected:
  void SetUp() override;

  std::string location_;
  std::unique_ptr<Store> store_;
};

}  // namespace gfxdepot::store

#endif  // GFXDEPOT_STORE_CONTRACT_H_
