#include "spin.h"

namespace shop {

template <typename Item> struct Basket {
    DISTINCT static void weigh(int microseconds) { spin_us(microseconds); }
};

} // namespace shop

extern "C" void spin_in_cpp(int microseconds) {
    shop::Basket<int>::weigh(microseconds);
}
