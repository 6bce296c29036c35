// Draws the forecasts of a live barcast run: the mean, and the bands that should hold 68% and 95% of the closes.
//
// barcast keeps them in MQL5/Files/barcast. A forecast is stored at the last bar that it saw, and the plots are shifted
// by its horizon, so it shows at the bar that it forecasts. Nothing is drawn on the bar that is forming.
//
// MetaEditor has never compiled this file. See docs/metatrader.md.
#property description "The forecasts of a live barcast run"
#property indicator_chart_window
#property indicator_buffers 5
#property indicator_plots 5

input string RunName = "metatrader"; // Name of the run
input int Horizon = 0; // Horizon in bars, or 0 for the run's shortest

double mean[];
double lower68[];
double upper68[];
double lower95[];
double upper95[];

// ForecastFile is the path of this chart's file. barcast writes _ for each character of a symbol that is no letter
// and no digit.
string ForecastFile()
{
   string symbol = "";
   for(int i = 0; i < StringLen(_Symbol); i++)
   {
      ushort c = StringGetCharacter(_Symbol, i);
      bool plain = (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
      if(plain)
         symbol += ShortToString(c);
      else
         symbol += "_";
   }
   string timeframe = StringSubstr(EnumToString(_Period), StringLen("PERIOD_"));
   return "barcast\\" + RunName + "." + symbol + "." + timeframe + ".csv";
}

void AddPlot(int plot, double &buffer[], string label, color colour, ENUM_LINE_STYLE style)
{
   SetIndexBuffer(plot, buffer, INDICATOR_DATA);
   PlotIndexSetString(plot, PLOT_LABEL, label);
   PlotIndexSetInteger(plot, PLOT_DRAW_TYPE, DRAW_LINE);
   PlotIndexSetInteger(plot, PLOT_LINE_COLOR, colour);
   PlotIndexSetInteger(plot, PLOT_LINE_STYLE, style);
   PlotIndexSetDouble(plot, PLOT_EMPTY_VALUE, EMPTY_VALUE);
}

void Clear()
{
   ArrayInitialize(mean, EMPTY_VALUE);
   ArrayInitialize(lower68, EMPTY_VALUE);
   ArrayInitialize(upper68, EMPTY_VALUE);
   ArrayInitialize(lower95, EMPTY_VALUE);
   ArrayInitialize(upper95, EMPTY_VALUE);
}

// Store keeps a line of the file at the bar that it saw.
void Store(string &cells[], int horizon)
{
   int barsAgo = iBarShift(_Symbol, _Period, StringToTime(cells[0]), true);
   int at = ArraySize(mean) - 1 - barsAgo;
   // A bar that the chart lacks is -1 bars ago, and one that has not closed is 0.
   if(barsAgo < 1 || at < 0 || barsAgo == horizon)
      return;
   mean[at] = StringToDouble(cells[2]);
   lower68[at] = StringToDouble(cells[3]);
   upper68[at] = StringToDouble(cells[4]);
   lower95[at] = StringToDouble(cells[5]);
   upper95[at] = StringToDouble(cells[6]);
}

void Draw()
{
   // The buffers get a new bar only at the next call of OnCalculate.
   if(ArraySize(mean) != Bars(_Symbol, _Period))
      return;
   Clear();
   int file = FileOpen(ForecastFile(), FILE_READ | FILE_SHARE_READ | FILE_TXT | FILE_ANSI);
   if(file == INVALID_HANDLE)
   {
      Comment("barcast: there is no " + ForecastFile() + " in MQL5\\Files yet");
      return;
   }
   int horizon = Horizon;
   string latest = "barcast: the run has no forecast at this horizon yet";
   FileReadString(file); // The first line names the columns.
   while(!FileIsEnding(file))
   {
      string cells[];
      if(StringSplit(FileReadString(file), ',', cells) != 7)
         continue;
      if(horizon == 0)
         horizon = (int)StringToInteger(cells[1]);
      if(StringToInteger(cells[1]) != horizon)
         continue;
      Store(cells, horizon);
      latest = "barcast: " + cells[1] + " bars after " + cells[0] + ", mean " + cells[2];
      latest += ", 95% from " + cells[5] + " to " + cells[6];
   }
   FileClose(file);
   for(int plot = 0; plot < 5; plot++)
      PlotIndexSetInteger(plot, PLOT_SHIFT, horizon);
   Comment(latest);
   ChartRedraw();
}

int OnInit()
{
   AddPlot(0, mean, "Mean", clrDodgerBlue, STYLE_SOLID);
   AddPlot(1, lower68, "Lower 68%", clrSteelBlue, STYLE_DASH);
   AddPlot(2, upper68, "Upper 68%", clrSteelBlue, STYLE_DASH);
   AddPlot(3, lower95, "Lower 95%", clrSlateGray, STYLE_DOT);
   AddPlot(4, upper95, "Upper 95%", clrSlateGray, STYLE_DOT);
   EventSetTimer(2);
   return INIT_SUCCEEDED;
}

void OnDeinit(const int reason)
{
   EventKillTimer();
   Comment("");
}

void OnTimer()
{
   Draw();
}

int OnCalculate(const int rates_total, const int prev_calculated, const int begin, const double &price[])
{
   if(rates_total != prev_calculated)
   {
      Clear();
      Draw();
   }
   return rates_total;
}
