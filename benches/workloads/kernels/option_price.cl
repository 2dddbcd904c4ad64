// The normal distribution function, by formula 26.2.17 of Abramowitz and Stegun.
float normal_cdf(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
    float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f +
                   k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * exp(-0.5f * d * d) * series;
    return d > 0.0f ? 1.0f - tail : tail;
}

void option_price(float spot, float strike, float years, float rate, float volatility, float *call,
                  float *put) {
    float spread = volatility * sqrt(years);
    float d1 = (log(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
    float discounted = strike * exp(-rate * years);
    *call = spot * n1 - discounted * n2;
    *put = discounted * (1.0f - n2) - spot * (1.0f - n1);
}
