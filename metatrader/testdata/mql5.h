// As much of MQL5 as barcast's two programs use, as its reference describes it. A name that is not here does not
// compile, so this is also the list of what they rely on. Files are opened under the current folder.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

using std::string;
using datetime = long;
using color = int;
using ushort = unsigned short;
using ulong = unsigned long;

// An index out of range ends an MQL5 program too.
template <typename T> struct Array : std::vector<T> {
    T &operator[](int i) { return this->at(i); }
};

enum { INIT_SUCCEEDED, INIT_FAILED, INVALID_HANDLE = -1 };
enum { FILE_READ = 1, FILE_TXT = 16, FILE_ANSI = 32, FILE_SHARE_READ = 128, FILE_COMMON = 4096 };
const double EMPTY_VALUE = DBL_MAX;

string _Symbol = "EURUSD.m";
const int _Digits = 5;

template <typename T> int ArraySize(Array<T> &array) { return array.size(); }
void ArrayInitialize(Array<double> &array, double value) { std::fill(array.begin(), array.end(), value); }
double MathMin(double a, double b) { return std::min(a, b); }
double NormalizeDouble(double x, int digits) { return std::round(x * std::pow(10, digits)) / std::pow(10, digits); }
void Print(string text) { std::cout << "print " << text << "\n"; }

int StringLen(string text) { return text.size(); }
ushort StringGetCharacter(string text, int at) { return text.at(at); }
string ShortToString(ushort c) { return string(1, c); }
string StringSubstr(string text, int from) { return text.substr(from); }
double StringToDouble(string text) { return std::atof(text.c_str()); }
long StringToInteger(string text) { return std::atol(text.c_str()); }

int StringSplit(string text, ushort separator, Array<string> &parts) {
    parts.clear();
    std::istringstream stream(text);
    for (string part; std::getline(stream, part, char(separator));) {
        parts.push_back(part);
    }
    return parts.size();
}

datetime StringToTime(string text) {
    std::tm parts = {};
    strptime(text.c_str(), "%Y.%m.%d %H:%M:%S", &parts);
    return timegm(&parts);
}

string TimeToString(datetime time) {
    char text[32];
    std::strftime(text, sizeof text, "%Y.%m.%d %H:%M", std::gmtime(&time));
    return text;
}

std::vector<std::ifstream> openFiles;

int FileOpen(string name, int flags) {
    std::replace(name.begin(), name.end(), '\\', '/');
    openFiles.emplace_back((flags & FILE_COMMON ? "Common/" : "") + name);
    return openFiles.back() ? int(openFiles.size()) - 1 : INVALID_HANDLE;
}

bool FileIsEnding(int file) { return openFiles.at(file).peek() == EOF; }
void FileClose(int file) { openFiles.at(file).close(); }

// In a file of text, a line ends with CR LF.
string FileReadString(int file) {
    string line;
    std::getline(openFiles.at(file), line, '\r');
    openFiles.at(file).ignore();
    return line;
}
