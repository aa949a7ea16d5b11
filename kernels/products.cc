#include "kernels/products.h"

#include <algorithm>
#include <numeric>

namespace gfxdepot::kernels {
namespace {

int OperationOf(char letter) {
  if (letter == 'N') return abi::kPlain;
  return letter == 'T' ? abi::kTransposed : abi::kConjugated;
}

// Where a matrix keeps the elements of its operand.
class Operand {
 public:
  Operand(char letter, int stored_rows, bool complex)
      : letter_(letter), stored_rows_(stored_rows), parts_(complex ? 2 : 1) {}

  int At(int row, int column) const {
    return parts_ * (letter_ == 'N' ? column * stored_rows_ + row
                                    : row * stored_rows_ + column);
  }

  double Imaginary(const std::vector<double>& numbers, int at) const {
    if (parts_ == 1) return 0;
    return letter_ == 'C' ? -numbers[at + 1] : numbers[at + 1];
  }

 private:
  char letter_;
  int stored_rows_;
  int parts_;
};

}  // namespace

std::string Shape::Name() const {
  return form + " " + std::to_string(m) + "x" + std::to_string(n) + "x" +
         std::to_string(k) + (biased ? " with bias" : "");
}

int Shape::operation_a() const { return OperationOf(form[0]); }
int Shape::operation_b() const { return OperationOf(form[1]); }

std::vector<std::string> FormsOf(const Family& family) {
  const std::string letters = family.a.complex ? "NTC" : "NT";
  std::vector<std::string> forms;
  for (const char a : letters) {
    for (const char b : letters) forms.push_back({a, b});
  }
  return forms;
}

std::vector<double> WholeNumbers(Random& random, int count, int limit) {
  std::vector<double> values(count);
  for (double& value : values) value = Between(random, -limit, limit);
  return values;
}

Product DrawProduct(const Family& family, const Shape& shape, Random& random) {
  // C and the bias each get an eighth of the limit, and the terms the rest.
  const int limit = family.c.ExactLimit();
  const int largest = limit >= 256 ? 2 : 1;
  const int parts = family.c.complex ? 2 : 1;
  const int terms = limit * 3 / 4 / (kAlpha * largest * largest * parts);
  Product product = {
      .a = WholeNumbers(random, shape.m * shape.k * parts, largest),
      .b = WholeNumbers(random, shape.k * shape.n * parts, largest),
      .c = WholeNumbers(random, shape.m * shape.n * parts, limit / 8),
      .bias = WholeNumbers(random, shape.m, shape.biased ? limit / 8 : 0),
      .expected = {}};
  product.expected = product.c;
  const Operand a(shape.form[0], shape.rows_a(), family.a.complex);
  const Operand b(shape.form[1], shape.rows_b(), family.b.complex);
  const Operand c('N', shape.m, family.c.complex);

  std::vector<int> places(shape.k);
  std::iota(places.begin(), places.end(), 0);
  for (int row = 0; row < shape.m; ++row) {
    // Each row keeps other terms, so that together they try every place.
    std::ranges::shuffle(places, random);
    for (int i = terms; i < shape.k; ++i) {
      std::fill_n(&product.a[a.At(row, places[i])], parts, 0);
    }
    for (int column = 0; column < shape.n; ++column) {
      double real = 0;
      double imaginary = 0;
      for (int i = 0; i < shape.k; ++i) {
        const int x = a.At(row, i);
        const int y = b.At(i, column);
        real += product.a[x] * product.b[y] -
                a.Imaginary(product.a, x) * b.Imaginary(product.b, y);
        imaginary += product.a[x] * b.Imaginary(product.b, y) +
                     a.Imaginary(product.a, x) * product.b[y];
      }
      double* result = &product.expected[c.At(row, column)];
      result[0] = kAlpha * real + kBeta * result[0] + product.bias[row];
      if (parts == 2) result[1] = kAlpha * imaginary + kBeta * result[1];
    }
  }
  return product;
}

}  // namespace gfxdepot::kernels
