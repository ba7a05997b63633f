mod causes;
mod pressure;
mod rollbacks;
mod steadiness;
