#include "support/build.h"

namespace harrow {

std::string build_name() {
  return "harrow " HARROW_VERSION " (" HARROW_BUILD ")";
}

}  // namespace harrow
