// Plays the orders of a barcast run in the Strategy Tester, so that its fills can be checked on a broker's ticks.
//
// `barcast export mt5` writes the file, which goes into the terminals' folder Common/Files. Each order is sent at the
// first tick from its time on, in the tester's symbol. It refuses to run on a chart.
//
// MetaEditor has never compiled this file. See docs/metatrader.md.
#property description "Plays the orders of a barcast run in the Strategy Tester"

#include <Trade/Trade.mqh>

input string OrdersFile = "EURUSD.H1.orders.csv"; // File in Common/Files

CTrade trade;
int file = INVALID_HANDLE;

// These are the next line of the file. Its action is empty at the end.
datetime due = 0;
string action = "";
bool buys = false;
double lots = 0;
double stop = 0;
double target = 0;
bool distances = false;

void ReadOrder()
{
   action = "";
   string cells[];
   if(FileIsEnding(file) || StringSplit(FileReadString(file), ',', cells) != 7)
      return;
   due = StringToTime(cells[0]);
   action = cells[1];
   buys = cells[2] == "buy";
   lots = StringToDouble(cells[3]);
   stop = StringToDouble(cells[4]);
   target = StringToDouble(cells[5]);
   distances = cells[6] == "distances";
}

// Level is the price of a stop or a target, or zero for none. One that is a distance lies in a direction from a fill.
double Level(double level, double fill, int direction)
{
   if(level != 0 && distances)
      level = fill + direction * level;
   return NormalizeDouble(level, _Digits);
}

bool Send(bool buy, double size, double stopPrice, double targetPrice)
{
   if(buy)
      return trade.Buy(size, _Symbol, 0, stopPrice, targetPrice, "barcast");
   return trade.Sell(size, _Symbol, 0, stopPrice, targetPrice, "barcast");
}

// CloseAll also ends a position whose stop was met in the run, and not here.
bool CloseAll()
{
   for(int i = PositionsTotal() - 1; i >= 0; i--)
      if(!trade.PositionClose(PositionGetTicket(i)))
         return false;
   return true;
}

bool Open()
{
   if(!CloseAll())
      return false;
   int sign = buys ? 1 : -1;
   double fill = SymbolInfoDouble(_Symbol, buys ? SYMBOL_ASK : SYMBOL_BID);
   return Send(buys, lots, Level(stop, fill, -sign), Level(target, fill, sign));
}

// Add keeps the position's stop and target.
bool Add()
{
   if(PositionGetTicket(0) == 0)
      return true;
   return Send(buys, lots, PositionGetDouble(POSITION_SL), PositionGetDouble(POSITION_TP));
}

// Reduce closes the oldest positions first. A netting account closes a part only by an opposite order.
bool Reduce()
{
   bool hedging = AccountInfoInteger(ACCOUNT_MARGIN_MODE) == ACCOUNT_MARGIN_MODE_RETAIL_HEDGING;
   while(lots > 0 && PositionsTotal() > 0)
   {
      ulong ticket = PositionGetTicket(0);
      double part = MathMin(lots, PositionGetDouble(POSITION_VOLUME));
      bool done = hedging ? trade.PositionClosePartial(ticket, part) : Send(buys, part, 0, 0);
      if(!done)
         return false;
      lots = NormalizeDouble(lots - part, 8);
   }
   return true;
}

bool Move()
{
   for(int i = 0; i < PositionsTotal(); i++)
      if(!trade.PositionModify(PositionGetTicket(i), Level(stop, 0, 0), Level(target, 0, 0)))
         return false;
   return true;
}

bool Play()
{
   if(action == "open")
      return Open();
   if(action == "add")
      return Add();
   if(action == "reduce")
      return Reduce();
   if(action == "move")
      return Move();
   return CloseAll();
}

int OnInit()
{
   if(!MQLInfoInteger(MQL_TESTER))
   {
      Print("BarcastOrders runs only in the Strategy Tester.");
      return INIT_FAILED;
   }
   file = FileOpen(OrdersFile, FILE_READ | FILE_SHARE_READ | FILE_TXT | FILE_ANSI | FILE_COMMON);
   if(file == INVALID_HANDLE || FileReadString(file) != "time,action,side,lots,stop,target,levels")
   {
      Print("Common\\Files has no " + OrdersFile + " as barcast export mt5 writes it.");
      return INIT_FAILED;
   }
   ReadOrder();
   while(action != "" && due < TimeCurrent())
      ReadOrder();
   return INIT_SUCCEEDED;
}

void OnDeinit(const int reason)
{
   if(file != INVALID_HANDLE)
      FileClose(file);
}

void OnTick()
{
   while(action != "" && due <= TimeCurrent())
   {
      if(!Play())
      {
         if(trade.ResultRetcode() == TRADE_RETCODE_MARKET_CLOSED)
            return; // It waits for a later tick.
         Print("The order to " + action + " at " + TimeToString(due) + " failed: " + trade.ResultRetcodeDescription());
      }
      ReadOrder();
   }
}
