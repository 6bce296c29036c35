// A chart of H1 bars for the indicator. It reads the bars' times from standard input, and takes the horizon as its
// argument. It prints each point that shows, by the number of the bar where it shows, and then the chart's comment.
#include "mql5.h"

enum ENUM_TIMEFRAMES { PERIOD_H1 };
enum ENUM_LINE_STYLE { STYLE_SOLID, STYLE_DASH, STYLE_DOT };
enum { INDICATOR_DATA, DRAW_LINE, clrDodgerBlue, clrSteelBlue, clrSlateGray };
enum { PLOT_LABEL, PLOT_DRAW_TYPE, PLOT_LINE_COLOR, PLOT_LINE_STYLE, PLOT_EMPTY_VALUE, PLOT_SHIFT };
const ENUM_TIMEFRAMES _Period = PERIOD_H1;

std::vector<datetime> barTimes;
Array<double> *buffers[5];
int shifts[5];
string comment;

string EnumToString(ENUM_TIMEFRAMES) { return "PERIOD_H1"; }
int Bars(string, ENUM_TIMEFRAMES) { return barTimes.size(); }
void SetIndexBuffer(int plot, Array<double> &buffer, int) { buffers[plot] = &buffer; }
void PlotIndexSetString(int, int, string) {}
void PlotIndexSetDouble(int, int, double) {}
void EventSetTimer(int) {}
void EventKillTimer() {}
void ChartRedraw() {}
void Comment(string text) { comment = text; }

void PlotIndexSetInteger(int plot, int property, int value) {
    if (property == PLOT_SHIFT) {
        shifts[plot] = value;
    }
}

// With exact set, a time at which the chart has no bar gives -1.
int iBarShift(string, ENUM_TIMEFRAMES, datetime time, bool exact) {
    auto after = std::upper_bound(barTimes.begin(), barTimes.end(), time);
    if (after == barTimes.begin() || (exact && after[-1] != time)) {
        return -1;
    }
    return barTimes.end() - after;
}

#include "program.h"

int main(int, char **arguments) {
    Horizon = std::atoi(arguments[1]);
    OnInit();
    int calculated = 0;
    for (datetime time; std::cin >> time;) {
        barTimes.push_back(time);
        OnTimer(); // It may come before the buffers have grown.
        for (Array<double> *buffer : buffers) {
            buffer->push_back(-1); // A new element holds anything.
        }
        calculated = OnCalculate(barTimes.size(), calculated, 0, Array<double>());
    }
    for (int bar = 0; bar < int(barTimes.size()); bar++) {
        for (int plot = 0; plot < 5; plot++) {
            if ((*buffers[plot])[bar] != EMPTY_VALUE) {
                std::printf("%d %d %.6f\n", bar + shifts[plot], plot, (*buffers[plot])[bar]);
            }
        }
    }
    std::cout << comment << "\n";
    OnDeinit(0);
}
