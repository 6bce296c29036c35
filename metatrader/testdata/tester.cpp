// A Strategy Tester for the Expert Advisor. It reads ticks from standard input, as time, bid, ask and whether the
// market is open. Its argument is hedging, netting or chart. It prints each deal, with its profit.
#include "mql5.h"

enum { MQL_TESTER, SYMBOL_BID, SYMBOL_ASK, POSITION_SL, POSITION_TP, POSITION_VOLUME, ACCOUNT_MARGIN_MODE };
enum { ACCOUNT_MARGIN_MODE_RETAIL_NETTING, ACCOUNT_MARGIN_MODE_RETAIL_HEDGING = 2 };
enum { TRADE_RETCODE_DONE = 10009, TRADE_RETCODE_MARKET_CLOSED = 10018 };

struct Position {
    ulong ticket;
    int sign;
    double volume, stopLoss, takeProfit, price;
};

string mode;
datetime now;
double bid, ask;
bool marketOpen;
std::vector<Position> positions;
Position selected;
ulong lastTicket;

int MQLInfoInteger(int) { return mode != "chart"; }
long AccountInfoInteger(int) { return mode == "hedging" ? ACCOUNT_MARGIN_MODE_RETAIL_HEDGING : 0; }
datetime TimeCurrent() { return now; }
double SymbolInfoDouble(string, int property) { return property == SYMBOL_ASK ? ask : bid; }
int PositionsTotal() { return positions.size(); }

// It also selects the position, and gives zero if there is none.
ulong PositionGetTicket(int index) {
    selected = index < PositionsTotal() ? positions.at(index) : Position();
    return selected.ticket;
}

double PositionGetDouble(int property) {
    if (property == POSITION_VOLUME) {
        return selected.volume;
    }
    return property == POSITION_SL ? selected.stopLoss : selected.takeProfit;
}

void printDeal(const char *entry, int sign, double volume, double price, double move) {
    const double contract = 100000;
    double profit = move * volume * contract;
    std::printf("%ld %s %s %.2f %.5f %.2f\n", now, entry, sign > 0 ? "buy" : "sell", volume, price, profit);
}

void takeFrom(int index, double volume, double price) {
    Position &position = positions.at(index);
    printDeal("close", position.sign, volume, price, position.sign * (price - position.price));
    position.volume = NormalizeDouble(position.volume - volume, 8);
    if (position.volume == 0) {
        positions.erase(positions.begin() + index);
    }
}

class CTrade {
  public:
    bool Buy(double volume, string, double, double sl, double tp, string) { return deal(1, volume, sl, tp); }
    bool Sell(double volume, string, double, double sl, double tp, string) { return deal(-1, volume, sl, tp); }
    bool PositionClose(ulong ticket) { return close(ticket, positions.at(find(ticket)).volume); }
    bool PositionClosePartial(ulong ticket, double volume) { return mode == "hedging" && close(ticket, volume); }
    unsigned ResultRetcode() { return retcode; }
    string ResultRetcodeDescription() { return std::to_string(retcode); }

    bool PositionModify(ulong ticket, double sl, double tp) {
        if (!accepts()) {
            return false;
        }
        positions.at(find(ticket)).stopLoss = sl;
        positions.at(find(ticket)).takeProfit = tp;
        return true;
    }

  private:
    unsigned retcode;

    bool accepts() {
        retcode = marketOpen ? TRADE_RETCODE_DONE : TRADE_RETCODE_MARKET_CLOSED;
        return marketOpen;
    }

    int find(ulong ticket) {
        auto has = [&](Position &position) { return position.ticket == ticket; };
        return std::find_if(positions.begin(), positions.end(), has) - positions.begin();
    }

    bool close(ulong ticket, double volume) {
        if (!accepts()) {
            return false;
        }
        takeFrom(find(ticket), volume, positions.at(find(ticket)).sign > 0 ? bid : ask);
        return true;
    }

    bool deal(int sign, double volume, double sl, double tp) {
        if (!accepts()) {
            return false;
        }
        double price = sign > 0 ? ask : bid;
        bool merges = mode == "netting" && !positions.empty();
        if (merges && positions[0].sign != sign) {
            takeFrom(0, volume, price);
            return true;
        }
        printDeal("open", sign, volume, price, 0);
        if (merges) {
            double whole = NormalizeDouble(positions[0].volume + volume, 8);
            double mean = positions[0].price + (price - positions[0].price) * volume / whole;
            positions[0] = {positions[0].ticket, sign, whole, sl, tp, mean};
        } else {
            positions.push_back({++lastTicket, sign, volume, sl, tp, price});
        }
        return true;
    }
};

#include "program.h"

// Stops and targets are filled at their own prices.
void fillLevels() {
    for (int i = PositionsTotal() - 1; i >= 0; i--) {
        Position position = positions[i];
        double price = NormalizeDouble(position.sign > 0 ? bid : ask, _Digits);
        if (position.stopLoss != 0 && position.sign * (price - position.stopLoss) <= 0) {
            takeFrom(i, position.volume, position.stopLoss);
        } else if (position.takeProfit != 0 && position.sign * (price - position.takeProfit) >= 0) {
            takeFrom(i, position.volume, position.takeProfit);
        }
    }
}

int main(int, char **arguments) {
    mode = arguments[1];
    for (bool first = true; std::cin >> now >> bid >> ask >> marketOpen; first = false) {
        if (first && OnInit() != INIT_SUCCEEDED) {
            break;
        }
        fillLevels();
        OnTick();
    }
    OnDeinit(0);
}
