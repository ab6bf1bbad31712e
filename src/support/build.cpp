#include "support/build.h"

namespace harrow {

std::string version() {
  return HARROW_VERSION;
}

std::string build_name() {
  return "harrow " HARROW_VERSION " (" HARROW_BUILD ")";
}

}  // namespace harrow
