"""What is shown of predictive models."""
