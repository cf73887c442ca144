// Computes a result, keeps it, and checks it against a gold file.
//
//     c++ main.cpp $(pkg-config --cflags --libs featio)
//     ./a.out gold.dat
#include <cmath>
#include <iostream>

#include <featio.h>

int main(int argc, char **argv) try {
    const std::string path = argc > 1 ? argv[1] : "gold.dat";
    const std::vector<float> gold = featio::read<float>(path, "--shape -1");

    // A CUDA program would launch its kernel here, and copy the result to the host.
    std::vector<float> result(gold.size());
    for (size_t i = 0; i < result.size(); i++) result[i] = std::sin(3.0 * i / (result.size() - 1));
    featio::write("result.npy", result, "--force");

    const bool ok = featio::compare(result, path, "--shape -1");
    std::cout << featio_message() << '\n';
    return ok ? 0 : 1;
} catch (const std::runtime_error &error) {
    std::cerr << error.what() << '\n';
    return 2;
}
